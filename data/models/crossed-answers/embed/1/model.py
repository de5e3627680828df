from encoder import encode, respond, texts_of, tokenise


class TritonPythonModel:
    def execute(self, requests):
        rows = [tokenise(text) for request in requests for text in texts_of(request)]
        vectors = [encode([row])[0] for row in rows]
        return respond(requests, vectors)
