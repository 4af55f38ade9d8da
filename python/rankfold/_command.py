"""Where the compiled `rankfold` command is."""

from pathlib import Path

from rankfold import _native

# An editable install keeps the compiled files apart from the sources.
COMMAND = str(Path(_native.__file__).parent / "bin" / "rankfold")
