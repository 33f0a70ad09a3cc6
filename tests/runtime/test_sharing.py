import pytest

from belightrec_tf.errors import InputError
from belightrec_tf.runtime.sharing import TEAM, Team, from_each


@pytest.mark.parametrize("error", [MemoryError(), KeyError("width"), OSError("No space left")])
def test_any_failure_of_one_worker_reaches_the_other(error):
    sent = []

    def fail():
        raise error

    joined = TEAM.set(Team(None, 1, 2, sent.append))
    try:
        with pytest.raises(type(error)):
            from_each(fail)
        TEAM.set(Team(None, 0, 2, lambda own: [own, *sent]))
        with pytest.raises(InputError, match=r"Worker 1 stopped\. .*(Memory|width|space)"):
            from_each(dict)
    finally:
        TEAM.reset(joined)
