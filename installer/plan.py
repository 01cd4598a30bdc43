"""What to install on a computer, or why nothing can be. These rules follow requirements.txt."""

import re

from .computer import Computer

NEWEST_PYTHON = (3, 15)
# Beyond it, CuPy has no wheel for CUDA 13, and PyTorch none for CUDA 12.
NEWEST_PYTHON_FOR_A_GPU = (3, 14)
# Windows allows 259 characters, and the deepest of PyTorch's files takes 198 of them.
LONGEST_WINDOWS_FOLDER = 61
_JETSON_ORIN = 8.7
_TORCH_INDEX = "https://download.pytorch.org/whl/{}"
_GPU_PACKAGE = re.compile(r"torch$|triton$|cupy-|cuda-|nvidia-")


def obstacle(computer: Computer) -> str | None:
    """What stands in the way of any install, and how to remove it."""
    if problem := _system_obstacle(computer):
        return problem
    if computer.python[:2] > NEWEST_PYTHON or not computer.usual_python:
        return (
            "The course's packages have no wheels for this Python. Use an ordinary 64-bit Python "
            f"3.11 to {_dotted(NEWEST_PYTHON)} (not a free-threaded one), from python.org."
        )
    if not computer.has_ensurepip:
        return (
            "This Python cannot make a virtual environment. On Debian and Ubuntu, run "
            f"`sudo apt install python{_dotted(computer.python[:2])}-venv`."
        )
    return _folder_obstacle(computer) if computer.system == "win32" else None


def _system_obstacle(computer: Computer) -> str | None:
    match computer.system, computer.processor:
        case "linux", "x86_64" | "aarch64":
            if computer.release < (2, 28):
                return "PyTorch needs a Linux with glibc 2.28 or newer, such as Ubuntu 20.04."
        case "darwin", "arm64":
            if computer.release < (14,):
                return "PyTorch needs macOS 14 or newer. Update macOS."
        case "darwin", _:
            return (
                "PyTorch has no wheels for Intel Macs. If this Mac has an Apple chip, then only "
                "this Python is built for Intel: use the one from python.org."
            )
        case "win32", "win-amd64":
            pass
        case "win32", _:
            return (
                "The course's packages have no wheels for Windows on Arm, or for a 32-bit Python. "
                "Use the 64-bit (x64) Python from python.org, or Linux through WSL."
            )
        case system, processor:
            return f"The course's packages have no wheels for {system} on {processor}."
    return None


def _folder_obstacle(computer: Computer) -> str | None:
    folder, remedy = computer.folder, r"Move it to a place such as C:\cpu-vs-gpu."
    if len(folder) > LONGEST_WINDOWS_FOLDER and not computer.long_paths:
        return (
            f"This folder's path has {len(folder)} characters. With more than "
            f"{LONGEST_WINDOWS_FOLDER}, PyTorch's files pass Windows' limit of 260. {remedy}"
        )
    # An older Python reads the editable install's .pth file in the local code page.
    if not folder.isascii() and (choose_cuda(computer)[0] or computer.python < (3, 12, 4)):
        return (
            "This folder's path has letters outside ASCII, which on Windows break NVIDIA's "
            f"compiler and Pythons before 3.12.4. {remedy}"
        )
    return None


def choose_cuda(computer: Computer) -> tuple[int | None, str | None]:
    """The CUDA, 12 or 13, that suits the card and its driver; and what to tell the user.

    With no CUDA, that is why the card must stay idle.
    """
    card = computer.card
    if computer.driver_is_mute:
        return None, "`nvidia-smi` reports no card. Update the NVIDIA driver, or restart."
    if not card:
        return None, None
    if card.capability < 5:
        return None, "This card is older than any that PyTorch supports."
    # PyTorch lists what each of its builds holds in torch.cuda.PYTORCH_RELEASES_CODE_CC.
    if computer.processor == "aarch64" and card.capability < 8:
        return None, (
            f"On Arm, PyTorch has no code for this card (compute capability {card.capability}). "
            "Its builds start at 8.0."
        )
    if card.capability == _JETSON_ORIN and card.driver < 580:
        return None, (
            "PyTorch's build for CUDA 12 has no code for a Jetson Orin. Update to JetPack 7.2 "
            "or newer, which has CUDA 13."
        )
    # PyTorch's only CUDA 12 build, 12.6, has no code for the RTX 50 series and its kin.
    if card.driver < (580 if card.capability >= 10 else 525):
        return None, f"Driver {card.driver} is too old for this card. Update it to 580 or newer."
    if computer.python[:2] > NEWEST_PYTHON_FOR_A_GPU:
        return None, (
            f"CuPy and PyTorch have no matching wheels for Python {_dotted(computer.python[:2])}. "
            f"Run start.py with Python {_dotted(NEWEST_PYTHON_FOR_A_GPU)}."
        )
    if card.capability == _JETSON_ORIN:
        return 13, (
            "PyTorch has no build for a Jetson Orin, and will warn about that. Its code for other "
            "cards is reported to work there. `.venv/bin/cpu-vs-gpu doctor` tries it."
        )
    return 13 if card.driver >= 580 and card.capability >= 7.5 else 12, None


def extras(cuda: int | None, testing: bool) -> list[str]:
    # CuPy loads the newest NVRTC that it finds, so the tests' must be of its own CUDA.
    return ["lab", *[f"cuda{cuda}"] * bool(cuda), *["test", f"nvrtc{cuda or 13}"] * testing]


def pip_installs(system: str, cuda: int | None, testing: bool, pins: str) -> list[list[str]]:
    # A missing wheel then stops pip at once, and does not start an hour of compiling.
    install = ["install", "--only-binary=:all:"]
    course = [*install, "-c", "requirements.txt", "-e", f".[{','.join(extras(cuda, testing))}]"]
    if cuda and cuda != _cuda_of_torch("", system):
        index = _TORCH_INDEX.format({12: "cu126", 13: "cu130"}[cuda])
        # That index lacks our versions of what PyTorch needs, so only its own pin goes there.
        torch = re.findall(r"^torch==.*", pins, re.MULTILINE)
        return [[*install, *torch, "--index-url", index], course]
    return [course]


def misfits(installed: dict[str, str], system: str, cuda: int | None) -> list[str]:
    """What must go first. pip keeps any build of the pinned PyTorch, and stacks two CuPys.

    If one package is of another CUDA then all go, since NVIDIA's overwrite each other's files.
    """
    if not cuda:  # the card may be back tomorrow
        return []
    others = {12: {"cupy-cuda13x", "nvidia-cuda-nvrtc"}, 13: {"cupy-cuda12x"}}[cuda]
    wrong = others & installed.keys()
    if "torch" in installed and _cuda_of_torch(installed["torch"], system) != cuda:
        wrong.add("torch")
    # The wrong ones go last, so that an interrupted removal is noticed and taken up again.
    rest = [name for name in installed if _GPU_PACKAGE.match(name) and name not in wrong]
    return [*rest, *sorted(wrong)] if wrong else []


def _cuda_of_torch(version: str, system: str) -> int | None:
    build = version.partition("+")[2]
    if not build:  # PyPI's
        return 13 if system == "linux" else None
    return int(build[2:4]) if build.startswith("cu") else None


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
