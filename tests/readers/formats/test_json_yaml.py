"""Lists in YAML."""

from tests.support.list_files import get_parsed_pairs, parse_list_file, write_list_file
from tests.support.reader_samples import ILL


def test_parse_yaml_blocks_merges_only_missing_keys(tmp_path):
    text = "- &first\n  acronym: ILL\n  meaning: interlibrary loan\n- <<: *first\n  acronym: IL\n"
    assert get_parsed_pairs(parse_list_file(write_list_file(tmp_path, text, "list.yaml"))) == [
        ILL,
        ("IL", ILL[1]),
    ]
