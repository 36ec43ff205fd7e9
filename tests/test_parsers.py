"""The fuzzer's properties, on its seeds and on a few fixed changes to them."""

from random import Random

import pytest
from fuzz import mutated
from parsers import PARSERS


@pytest.mark.parametrize("name", PARSERS)
def test_a_parser_keeps_its_promises(name):
    parser, random = PARSERS[name], Random(0)
    for seed in parser.seeds:
        parser(seed)
    for _ in range(15):
        parser(mutated(random.choice(parser.seeds), parser.pieces.split("·"), random))
