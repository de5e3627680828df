"""The shared look: figures, cards, tables, controls and self-checks. Nothing here knows a fault family."""
