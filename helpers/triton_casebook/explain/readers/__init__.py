"""The code of the entries that data cannot describe. A module loads when one of its entries matches."""
