from encoder import TABLE, padded, respond, texts_of, tokenise


class TritonPythonModel:
    def execute(self, requests):
        ids = padded([tokenise(text) for request in requests for text in texts_of(request)])
        mask = (ids > 0)[..., None]
        vectors = (TABLE[ids] * mask).sum(axis=1) / mask.sum(axis=1)
        return respond(requests, vectors)
