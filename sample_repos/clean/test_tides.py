import unittest
from datetime import timedelta

from tides import KNOWN_HIGH_TIDE, PERIOD, next_high_tide


class TideTest(unittest.TestCase):
    def test_the_next_tide_is_one_period_later(self):
        self.assertEqual(next_high_tide(KNOWN_HIGH_TIDE + timedelta(minutes=1)), KNOWN_HIGH_TIDE + PERIOD)
