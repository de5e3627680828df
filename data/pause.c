// Preloaded into tritonserver. A finished step's tensors are stored under one hold of a mutex, and up to
// 2.35 the next steps are chosen under a second. In between, the scheduler deletes the step's response.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

void *TRITONSERVER_InferenceResponseDelete(void *response) {
    void *(*real)(void *) = dlsym(RTLD_NEXT, "TRITONSERVER_InferenceResponseDelete");
    Dl_info caller, core;
    if (dladdr(__builtin_return_address(0), &caller) && dladdr(real, &core)
        && caller.dli_fbase == core.dli_fbase) {  // called by the scheduler, and not by a front end
        int tally = open(getenv("CASEBOOK_PAUSES") ?: "", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
        write(tally, ".", 1);  // the proof that the pause is in effect
        close(tally);
        usleep(atoi(getenv("CASEBOOK_PAUSE_US") ?: "10000"));
    }
    return real(response);
}
