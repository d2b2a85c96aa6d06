from flask import Flask, abort

app = Flask(__name__)
packets = {"runner-bean": 2, "sweet-pea": 0}


@app.get("/seeds")
def in_stock():
    return sorted(name for name, left in packets.items() if left)


@app.post("/seeds/<name>/loans")
def borrow(name):
    if not packets.get(name):
        abort(404)
    packets[name] -= 1
    return {"left": packets[name]}, 201
