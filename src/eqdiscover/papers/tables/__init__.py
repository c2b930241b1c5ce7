"""The papers' tables: the lists of runs behind them, their cells, and the pages that show them."""
