import unittest

from seeds import app


class Loans(unittest.TestCase):
    def test_only_what_is_in_stock_is_listed(self):
        self.assertEqual(app.test_client().get("/seeds").json, ["runner-bean"])

    def test_a_loan_takes_one_packet(self):
        self.assertEqual(app.test_client().post("/seeds/runner-bean/loans").json, {"left": 1})

    def test_an_empty_drawer_lends_nothing(self):
        self.assertEqual(app.test_client().post("/seeds/sweet-pea/loans").status_code, 404)
