"""One source for every model of the tests. Its name chooses what it does with a request."""

import asyncio
import os
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def initialize(self, args):
        self.name = "is " + args["model_name"]  # a bare name would read as that of a model that it calls
        self.lock, self.never, self.changed = threading.Lock(), threading.Event(), threading.Condition()
        self.jobs, self.simple_jobs, self.pool = queue.Queue(), queue.SimpleQueue(), ThreadPoolExecutor(1)
        self.pool.submit(int)
        for target in (self.take_jobs, self.take_simple_jobs, self.watch, self.beat, self.never.wait):
            threading.Thread(target=target, daemon=True).start()

    def take_jobs(self):
        while True:
            self.jobs.get()
            self.never.wait()  # stuck_worker

    def take_simple_jobs(self):
        for _ in iter(self.simple_jobs.get, None):
            pass

    def watch(self):
        with self.changed:
            while True:
                self.changed.wait()

    def beat(self):
        while True:
            time.sleep(0.2)

    def respond(self, sender):
        while True:
            sender.send(queue.Queue().get())  # stuck_thread

    def crawl(self):
        while True:
            time.sleep(0.3)  # crawling

    def crawl_with_lock(self):
        with self.lock:
            self.crawl()

    def execute(self, requests):
        open(f"called-{self.name}-{os.getpid()}", "w").close()
        if self.name == "is locked":
            secret = "a-local-" + "variable"  # noqa: F841
            with self.lock:  # noqa: SIM117
                with self.lock:  # locked
                    pass
        while self.name == "is spinning":
            sum(range(1000))
        if self.name == "is crawling":
            self.crawl()
        if self.name == "is delegating":
            self.pool.submit(self.crawl).result()
        if self.name == "is sleeping":
            time.sleep(3600)  # sleeping
        if self.name == "is stuck_worker":
            self.jobs.put(requests[0].get_response_sender())
        if self.name == "is stuck_thread":
            threading.Thread(target=self.respond, args=[requests[0].get_response_sender()]).start()
        if self.name == "is taking_turns":
            for _ in range(2):
                threading.Thread(target=self.crawl_with_lock).start()
        if self.name == "is dying":
            os._exit(0)
        if self.name.startswith("is calls_"):
            callee = self.name[len("is calls_") :]
            pb_utils.InferenceRequest(
                model_name=callee, inputs=requests[0].inputs(), requested_output_names=["Y"]
            ).exec()

    async def execute_async(self, requests):
        open(f"called-{self.name}-{os.getpid()}", "w").close()
        if self.name == "is async_blocked":
            self.never.wait()  # async_blocked
        await asyncio.Event().wait()
