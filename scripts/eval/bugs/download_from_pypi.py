"""Usage: download_from_pypi.py FOLDER NAME VERSION SUFFIX [NAME VERSION SUFFIX]...

Downloads the files of each release whose names end in SUFFIX, with the user's pip settings: index, proxy, certificates
and login. `pip download` cannot be used, because it runs the build script of a source archive to read its metadata.
"""

import sys
from pathlib import Path

from pip._internal.commands import create_command

folder, *wanted = sys.argv[1:]
command = create_command("download")
# Without pip's cache, no second copy of a later release is left where the model could read it.
options, _ = command.parse_args(["--no-cache-dir"])
with command.main_context():
    session = command.get_default_session(options)
    finder = command._build_package_finder(options, session, ignore_requires_python=True)
    for name, version, suffix in zip(wanted[0::3], wanted[1::3], wanted[2::3]):
        links = [found.link for found in finder.find_all_candidates(name) if str(found.version) == version]
        link = next((link for link in links if link.filename.endswith(suffix)), None)
        if link is None:
            sys.exit(f"pip finds no {suffix} file of {name} {version}")
        response = session.get(link.url_without_fragment, headers={"Accept-Encoding": "identity"}, stream=True)
        response.raise_for_status()
        Path(folder, Path(link.filename).name).write_bytes(response.raw.read())
