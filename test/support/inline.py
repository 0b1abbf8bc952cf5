"""Runs the folder's __main__.py through the Automation API, which needs no language host. Takes the words of `pulumi`."""

import argparse
import runpy
import sys

from pulumi import automation

parser = argparse.ArgumentParser()
parser.add_argument("verb")
parser.add_argument("--policy-pack", action="append", dest="policy_packs")
parser.add_argument("--policy-pack-config", action="append", dest="policy_pack_configs")
parser.add_argument("--expect-no-changes", action="store_true")
options = vars(parser.parse_args())


def program():
    runpy.run_path("__main__.py")


workspace = automation.LocalWorkspace(work_dir=".", program=program)
stack = automation.Stack.select(workspace.stack().name, workspace)
try:
    getattr(stack, options.pop("verb"))(on_output=print, color="never", **options)
except automation.CommandError as error:
    sys.exit(str(error))
