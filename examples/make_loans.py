"""Write loans.csv, a synthetic table:  python examples/make_loans.py"""

from pathlib import Path

from service.example import loans_csv

Path(__file__).with_name("loans.csv").write_text(loans_csv())
