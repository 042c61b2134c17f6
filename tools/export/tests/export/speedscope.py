"""Prints the rows of the real speedscope's "sandwich" table for a file."""

import base64
import html
import json
import re
import subprocess
import sys
from pathlib import Path

chromium, page, profile = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
loader = profile.with_suffix(".js")
contents = base64.b64encode(profile.read_bytes()).decode()
loader.write_text(f"speedscope.loadFileFromBase64({json.dumps(profile.name)}, '{contents}')")
command = [
    chromium,
    "--headless",
    "--no-sandbox",
    "--disable-background-networking",
    "--enable-unsafe-swiftshader",
    "--virtual-time-budget=20000",
    f"--user-data-dir={profile.parent / 'browser'}",
    "--dump-dom",
    f"{page.as_uri()}#view=sandwich&localProfilePath={loader}",
]
dom = subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout
for row in re.findall(r"<tr.*?</tr>", dom, re.DOTALL):
    print(html.unescape(re.sub(r"<[^>]*>", " ", row)).replace("\n", "\\n"))
