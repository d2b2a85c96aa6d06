import os

import psycopg
import requests
from flask import Flask, request
from markupsafe import escape

app = Flask(__name__)


@app.post("/offers")
def add_offer():
    with psycopg.connect(os.environ["DATABASE_URL"]) as database:
        database.execute("INSERT INTO offers (plant) VALUES (%s)", [request.form["plant"]])
    requests.post(os.environ["CHAT_WEBHOOK"], json={"text": "A new offer"}, timeout=5)
    return f"Listed {escape(request.form['plant'])}"
