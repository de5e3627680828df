from encoder import TABLE, padded, respond, texts_of, tokenise


class TritonPythonModel:
    def execute(self, requests):
        ids = padded([tokenise(text) for request in requests for text in texts_of(request)])
        vectors = TABLE[ids].mean(axis=1)
        return respond(requests, vectors)
