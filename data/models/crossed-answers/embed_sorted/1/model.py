import numpy as np
from encoder import encode, respond, texts_of, tokenise


class TritonPythonModel:
    def execute(self, requests):
        rows = [tokenise(text) for request in requests for text in texts_of(request)]
        order = np.argsort([len(row) for row in rows], kind="stable")  # like lengths together: less padding
        vectors = encode([rows[place] for place in order])
        return respond(requests, vectors)
