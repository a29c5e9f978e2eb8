//! What a text says of where it comes from, and of how the program ended.

use crate::logs::message::{Message, messages};

messages! {
    WINDOWS [
        "^Windows {install|machine|laptop|PC}", "^Python {v} on Windows", "^Platform: Windows", "^win{10|11}$", "^native Windows", "^{c|d|e|f|g|h}:/", "on win32",
        "[WinError", ".dll$", "OS: Microsoft Windows", "Windows {10|11}$", "^Windows-{10|11}-", "> webui-user.bat", "win_amd64", "WDDM",
        "is not recognized as {an internal or external command|the name of a cmdlet}", "PyTorch was build without libuv",
    ].names_system();
    /// A system's name in a sentence, which need not be about this machine.
    SAID_WINDOWS ["^{on|under|using} Windows$"].names_system();
    SAID_OTHER_SYSTEM ["^{Linux|macOS|Mac|CentOS|Fedora|RHEL}$"].names_system();
    WSL ["/usr/lib/wsl", "microsoft-standard", "^WSL{$|2}", "/mnt/c/", "/dev/dxg"].names_system();
    LINUX [
        "] on linux", "-linux-gnu", "^Linux-{v}", "^Ubuntu", "^Debian", "/dist-packages/", "/home/", "/usr/lib64/",
        "cannot open shared object file",
    ].names_system();
    REMOTE ["^ssh$", "^remote {server|machine|host}", "^{on|to} {a|the|my|our} {|Linux|GPU} {server|cluster}$"];
    CONTAINER [
        "Docker {image|container}", "container status", "device-plugin", "Starting FS watcher", "^kubernetes", "failed to solve: process", "^Docker Desktop", "AIO) container", "^k8s",
        "containerd", "^{LXC|LXD|Incus}$", "^Dockerfile", "{docker|podman} {run|exec|compose|container|build}", "docker-compose", "capabilities: [gpu", "^runtime: nvidia$",
        "nvidia-docker", "/.singularity.d", "{singularity|apptainer} {exec|run|shell}", "kubectl ",
        "/usr/local/nvidia/lib", "{in|inside} {|a|the|my} {docker|container|pod}$",
    ].names_system();
    SCHEDULER ["^sbatch$", "^srun$", "^salloc$", "^slurm", "^qsub$", "^bsub$", "login node", "@login", "#SBATCH"].names_system();
    HOSTED [
        "^{Google |}collab$", "^Kaggle {notebook|kernel}", "localhost:8080/#", "^/content{/|$}", "/usr/lib64-nvidia",
        "^colab$", "/kaggle/",
    ].names_system();
    /// Reports from any machine link to the notebook that their code is from.
    HOSTED_LINK ["colab.research.google.com", "Open in Colab"];
    /// A cluster, with no word of how the job was started.
    HPC ["^{on|to} {|a|an|the|our|my} HPC$"].names_system();
    /// A user's word that the hosted notebook has been given a GPU.
    RUNTIME_HAS_GPU [
        "^runtime {|type|resource} {has|have|with|is set to|set to|is} {|a|the} {GPU|T4}$", "^accelerator {|is }{turned on|set to GPU}",
        "^{selected|chosen|chose|enabled} {|a|the} {GPU|T4} {|as |in the }runtime",
    ];
    NOTEBOOK ["<ipython-input-", "^Cell In[", "/ipykernel_{v}/"];
    WORKERS [
        "n_jobs={-1|2|3|4|5|6|8}", "joblib/externals/loky", "multiprocessing/{pool|process}.py", "ForkPoolWorker",
        "ray::",
    ];
    /// Several processes that work together, each on a GPU.
    RANKS ["Ray{Worker|::RayWorker}", "tensor{-|_}parallel{-|_}size", "^[rank{v}]:", "^torchrun "];
    /// A container that is run like a machine of its own, and that no toolkit gives the driver.
    SYSTEM_CONTAINER ["^{LXC|LXD|Incus}$"];
    SUSPENDED ["after {|a} {suspend|resum|hibernat|sleep|waking}", "from {suspend|sleep}", "the {machine|laptop|computer|system} {suspends|sleeps|wakes}"];
    UPDATED [
        "^{after|since} {|I |we |the |an |my |a recent |the last |the latest }{updat|upgrad}", "^until {the|an|my} {|last |latest }{updat|upgrad}", "^since {I moved|I switched|moving} to",
        "{broke|broken|stopped working|started} {|today }{after|since|when} I {installed|updated|upgraded}",
        "^{an|the|my} {older|earlier|previous} {version|release|environment|driver|build} {worked|works}",
        "^{worked|works} {|fine |well }{in|with|on} {an|the} {older|earlier|previous}", "^{worked|working} {|fine }before {|the |I }{updat|upgrad}",
    ];
    RESTARTED [
        "^{tried|already} {|a} {reboot|restarting the {machine|computer|server|PC}}", "^I {|have|'ve} {rebooted|already rebooted}",
        "^reboot{|ing} {did not|didn't|doesn't|does not} {help|work|fix}", "^even after {|a} reboot",
    ];
    /// A user's word that something which they tried has given what follows. Its value is its line's number.
    ATTEMPT [];
    /// What follows `pip install` in a command that the user has typed.
    TYPED_INSTALL [];
    /// A variable that the user has set, and its value.
    VARIABLE_SET ["^{export|tried} {w}={w}"];
    PYTHON ["{lib|lib64|include}/python{v}", "::python-{v}", "^Python{| version}: {v}", "^Python {v} ({default|main|tags|v3}", ", Python {v}", "^{with|under|on|in|and|has|have} Python {v}", "(Python {v}", "needs python<={v}"];
    IMAGE_BUILD ["failed to solve: process", "returned a non-zero code: {v}", "^during {|the }{docker|image} build$"];
    /// They fork their workers themselves, whatever `multiprocessing` is told.
    FORKING_SERVER ["^gunicorn", "^celery", "^uwsgi"];
    WORKS_AS_ROOT ["^{works|work|do|does|detected|found|only} {|fine |only }{with sudo|under sudo|as root}$"];
    PYTHON_AS_ROOT ["^sudo python"];
    /// Its packages cannot be changed by an installer.
    NIX ["^NixOS$", "/nix/store/", "/run/current-system/"];
    CDI_DEVICE ["--device{|=}nvidia.com/gpu"];
    RELOADED ["daemon-reload"];
    /// The package, and the version that Python gives for it.
    IMPORTED [];
    /// The name, the version, and conda's build string.
    LISTED_PACKAGE [];
    EXECUTABLE [];
    /// The folder above `site-packages` in a traceback.
    SITE_PACKAGES ["{w}/site-packages/{torch|tensorflow|jax|onnxruntime|cupy}/"];
    /// A file that a listing or a search shows.
    LIBRARY_LISTED ["{is at|is in|is located at|is located in|exists at|exists in|found at} {w}"];
    /// Any exception, or the end of a process. A text with one is not called healthy either. The value is where its
    /// line starts in the text.
    CRASH [];
    /// A line that a program has logged as an error, and may have gone on after. Its value is as for `CRASH`.
    LOGGED_ERROR [];
    /// Such a line that names the GPU. Its value is its text without digits, so that repeats crowd no other one out.
    LOGGED_GPU_ERROR [];
    /// Any other line that names hardware beside a word of denial or failure. Its value is as for `CRASH`.
    REMARK [];
    /// A remark whose words say that there is no GPU. Its value is as for `LOGGED_GPU_ERROR`.
    WITHOUT_GPU [];
    TRACEBACK [];
    /// The user or the program itself ended it, and nothing was wrong.
    INTERRUPTED [];
}
