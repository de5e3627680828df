"""What a Python model's code does with its requests, as far as reading shows. It is never run."""
