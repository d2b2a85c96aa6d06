FROM node:22-slim AS assets
WORKDIR /app
COPY . .
RUN npm install && npm run build

FROM python:3.11-slim
WORKDIR /app
COPY requirements.txt .
RUN pip install -r requirements.txt
COPY --from=assets /app/swap swap
CMD ["gunicorn", "--bind", "0.0.0.0:8000", "swap:app"]
