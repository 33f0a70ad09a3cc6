"""Lists items from a run: for every user, some users, a history, a basket, an item or a query.

belightrec recommend --run=runs/shop --output=lists.csv
belightrec recommend --run=runs/shop --history=0439023483,0316015849 --reasons
belightrec recommend --run=runs/shop --users_file=F --where=category=tea,coffee --at_most=brand=2
"""

from typing import Any

import belightrec_tf as blr
from belightrec_tf.cli.flags import Flags
from belightrec_tf.cli.rules import read_at_most, read_ids, read_where
from belightrec_tf.cli.screen import printable
from belightrec_tf.config import check_k
from belightrec_tf.errors import InputError
from belightrec_tf.paths import user_path

SELECTORS = ("users", "history", "basket", "similar_to", "query")


def define(flags: Flags) -> None:
    flags.add("run", str, "The folder that training wrote.")
    flags.add("users", tuple, "Lists for these user ids.")
    flags.add("history", tuple, "A list for someone new who took these item ids, oldest first.")
    flags.add("basket", tuple, "What goes with these item ids in a cart.")
    flags.add("similar_to", tuple, "The items most like each of these item ids.")
    flags.add("query", str, "The items whose text best matches these words.")
    flags.add("k", int, "The length of each list.", 20)
    flags.add("allow", tuple, "List only these item ids.")
    flags.add("deny", tuple, "Never list these item ids.")
    for name in "users", "allow", "deny":
        flags.add(f"{name}_file", str, f"Adds to --{name} the ids in this file, one on each line.")
    flags.add("where", list, "Keep to values or a range: category=tea,coffee or price=5..20")
    flags.add("at_most", list, "The most items of a list that share a value: brand=2")
    flags.add("keep_seen", bool, "List items that the user already took; by default as trained.")
    flags.add("only_seen", bool, "List only items that the user already took.", False)
    flags.add("reasons", bool, "Name what adds most to each score.", False)
    flags.add("output", str, "A .csv, .csv.gz or .parquet file; without it a table is printed.")
    flags.add_opening()


def run(flags: Flags) -> None:
    folder, k = flags.required("run"), check_k(flags["k"])
    ids = {n: read_ids(n, flags[n], flags[f"{n}_file"]) for n in ("users", "allow", "deny")}
    chosen = [name for name in SELECTORS if ids.get(name, flags[name]) is not None]
    if len(chosen) > 1:
        raise InputError(f"Give only one of --{' and --'.join(chosen)}.")
    if flags["users_file"] is not None and not ids["users"]:
        raise InputError(f"{flags['users_file']} names no user. Give one id on each line.")
    if chosen in (["users"], ["similar_to"]) and not ids.get(chosen[0], flags[chosen[0]]):
        raise InputError(f"--{chosen[0]} names nothing. Give ids, with commas between them.")
    personal = {name: flags[name] for name in ("keep_seen", "only_seen", "reasons")}
    if chosen in (["similar_to"], ["query"]) and any(personal.values()):
        raise InputError(
            f"--reasons, --keep_seen and --only_seen need a history, and --{chosen[0]} has none."
        )
    if chosen == ["basket"] and (flags["keep_seen"] or flags["only_seen"]):
        raise InputError(
            "A basket's own items are never listed. Leave out --keep_seen and --only_seen."
        )
    filters: dict[str, Any] = {"allow": ids["allow"], "deny": ids["deny"]}
    filters |= {"where": read_where(flags["where"]), "at_most": read_at_most(flags["at_most"])}
    from belightrec_tf.cli import output

    path = flags["output"] and user_path(flags["output"])
    if path:
        output.check_output(path)
    recommender = blr.load(folder, **flags.opening())
    if chosen == ["history"]:
        lists = recommender.recommend_for(flags["history"], k, **filters, **personal)
    elif chosen == ["basket"]:
        lists = recommender.recommend_with(flags["basket"], k, **filters, reasons=flags["reasons"])
    elif chosen == ["similar_to"]:
        lists = recommender.similar(flags["similar_to"], k, **filters)
    elif chosen == ["query"]:
        lists = recommender.search(flags["query"], k, **filters)
    else:
        lists = recommender.recommend(ids["users"], k, **filters, **personal)
    if path:
        output.write_lists(lists, path)
        print(printable(f"The lists are in {path}."))
    else:
        output.print_lists(
            lists, None if chosen and flags["users_file"] is None else output.SCREEN_ROWS
        )
