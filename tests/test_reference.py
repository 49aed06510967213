import importlib
import re
from inspect import getmembers, isfunction

from docs.write_reference import PAGE, current_page
from tfnli.tasks.predictor import Predictor


def test_the_flag_reference_is_current():
    assert PAGE.read_text("utf-8") == current_page(), "run `python docs/write_reference.py`"


def test_the_api_reference_names_every_method_and_nothing_that_is_gone():
    page = PAGE.read_text("utf-8")
    methods = {name for name, _ in getmembers(Predictor, isfunction) if name[0] != "_"}
    members = page.partition("| member |")[2].partition("\n\n")[0]
    first_cells = " ".join(re.findall(r"(?m)^\| (`[^|]*)", members))
    assert set(re.findall(r"`(\w+)[(`]", first_cells)) == methods | {"labels"}
    modules = re.findall(r"(?m)^\| \[`(tfnli\.\w+)`\]\S+ \| (.*)", page)
    assert modules
    for module, names in modules:
        for name in re.findall(r"`(\w+)`", names):
            assert hasattr(importlib.import_module(module), name), (module, name)
