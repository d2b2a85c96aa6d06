from datetime import UTC, datetime, timedelta

import bottle

PERIOD = timedelta(hours=12, minutes=25)
KNOWN_HIGH_TIDE = datetime(2024, 1, 1, 3, 10, tzinfo=UTC)

app = bottle.Bottle()


def next_high_tide(now):
    return now + (KNOWN_HIGH_TIDE - now) % PERIOD


@app.get("/")
def show():
    return {"high_tide": next_high_tide(datetime.now(UTC)).isoformat()}
