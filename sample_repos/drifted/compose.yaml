services:
  web:
    build: .
    ports: ["8000:8000"]
    environment:
      DATABASE_URL: postgresql://postgres@db/postgres
  db:
    image: postgres:14
    environment:
      POSTGRES_HOST_AUTH_METHOD: trust
