"""Which entries a first or rebuilt message carries, and how much of each. Sizes are in bytes."""

from collections.abc import Mapping, Sequence

WORTH_SHOWING = 4_000  # Of a long entry. Many slivers would help less than a few passages.
LEAST = 500


def share_out(costs: Mapping[int, int], room: int) -> dict[int, int]:
    """Room for each entry: the newest first, and the first of all, since it sets the scene."""
    least = min(WORTH_SHOWING, max(LEAST, room // 4))
    seqs, kept, left = sorted(costs), [], room
    for seq in dict.fromkeys([*seqs[-1:], *seqs[:1], *reversed(seqs)]):
        if (left := left - min(costs[seq], least)) < 0:
            break
        kept.append(seq)
    shares = {}
    for done, seq in enumerate(sorted(kept, key=costs.__getitem__)):
        shares[seq] = min(costs[seq], room // (len(kept) - done))
        room -= shares[seq]
    return shares


def by_rank(ranks: Sequence[Mapping[int, int]], room: int) -> dict[int, int]:
    """The first rank matters most. Each leaves up to a third of the room to those after it."""
    shares: dict[int, int] = {}
    for index, costs in enumerate(ranks):
        later = sum(sum(rank.values()) for rank in ranks[index + 1 :])
        given = share_out(costs, room - min(later, room // 3))
        shares |= given
        room -= sum(given.values())
    return shares
