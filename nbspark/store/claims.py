"""How a version number is claimed: at most one run wins it, on every kind of storage.

Hard links, exclusive creates and conditional puts each exist only on some stores, so none is used. All that is needed
is that a listing shows the files that were created before it began. The method is Disk Paxos (Gafni and Lamport 2003)
with one disk. It has no lock and no timeout, so a run that is killed or paused blocks nobody and breaks nothing.

A run first writes its manifest into its own folder, as a proposal. Then, with empty files in claims/:

1. It bids, with a ballot higher than any that it has seen.
2. It votes: for the run that has the highest vote so far, or for itself if there is none.
3. It moves the proposal that it voted for into versions/.

After steps 1 and 2 it lists the folder, and starts again if it has been outbid. So once a vote has stood, every later
bidder sees that vote and repeats it, and all runs that reach step 3 move the same file.
"""

import random
import re
import time
import uuid
from contextlib import suppress
from typing import NamedTuple

from nbspark.files.locations import Location
from nbspark.store.folder import PROPOSAL, Folder, run_path

MAX_PAUSE_SECONDS = 5.0
_NAME = re.compile(r"(\d+)-(\d+)-([0-9a-f]{12})(?:-for-([0-9a-f]{12}))?")


class Ballot(NamedTuple):
    """Ballots are ordered by number. The bidder's random name breaks ties."""

    number: int
    bidder: str


class Claim(NamedTuple):
    """One file in claims/: a bid, or a vote if it names a run."""

    version: int
    ballot: Ballot
    run: str | None = None

    def file(self, folder: Folder) -> Location:
        vote = f"-for-{self.run}" if self.run else ""
        return folder.root / "claims" / f"{self.version:06d}-{self.ballot.number}-{self.ballot.bidder}{vote}"


def claim_version(folder: Folder, version: int, run: str | None) -> str | None:
    """Compete for `version` on behalf of a run that has written its proposal, until some run has it.

    Returns the winner if this call committed it, and None if another did. With no run, it only completes a claim.
    """
    bidder = uuid.uuid4().hex[:12]
    attempt = 0
    while folder.latest() < version:
        began = time.monotonic()
        highest = max((claim.ballot.number for claim in _claims_of(folder, version)), default=0)
        ballot = Ballot(highest + 1, bidder)
        if claims := _stand(folder, Claim(version, ballot)):
            choice = _highest_vote(folder, claims) or run
            if choice is None:
                break
            if _stand(folder, Claim(version, ballot, choice)):
                has_moved = _commit(folder, version, choice)
                clear_claims(folder, version)
                return choice if has_moved else None
        attempt += 1
        round_seconds = time.monotonic() - began
        time.sleep(random.SystemRandom().uniform(0, min(round_seconds * 2**attempt, MAX_PAUSE_SECONDS)))
    clear_claims(folder, folder.latest())
    return None


def finish_interrupted_claim(folder: Folder) -> None:
    """Commit for a run that was stopped after its vote. Any new run would otherwise lose to it."""
    version = folder.latest() + 1
    if _highest_vote(folder, _claims_of(folder, version)):
        claim_version(folder, version, run=None)


def runs_with_votes(folder: Folder) -> set[str]:
    """The paths of the runs that may yet be committed, even if they are dead."""
    return {run_path(claim.version, claim.run) for claim in _claims(folder) if claim.run}


def clear_claims(folder: Folder, latest: int) -> None:
    """Delete the claims of versions that are committed. One that stays does no harm."""
    with suppress(OSError):
        for claim in _claims(folder):
            if claim.version <= latest:
                claim.file(folder).delete()


def _stand(folder: Folder, claim: Claim) -> list[Claim]:
    """Make the claim, and return all those for its version. Empty if it was outbid or came too late."""
    claim.file(folder).write(b"")
    claims = _claims_of(folder, claim.version)
    is_outbid = any(other.ballot > claim.ballot for other in claims)
    # Claims are cleared after a commit, so their absence proves something only if there is still no commit.
    return [] if is_outbid or folder.latest() >= claim.version else claims


def _highest_vote(folder: Folder, claims: list[Claim]) -> str | None:
    """A vote is void if its proposal is gone. It has then been committed, or a person has deleted the run's files."""
    for claim in sorted(claims, key=lambda claim: claim.ballot, reverse=True):
        if claim.run and _proposal(folder, claim.version, claim.run).exists():
            return claim.run
    return None


def _commit(folder: Folder, version: int, run: str) -> bool:
    """Returns whether the move is known to be ours."""
    target = folder.manifest_file(version)
    target.parent.make_folder()
    try:
        _proposal(folder, version, run).rename(target)
    except OSError:
        if folder.latest() < version:
            raise
        return False  # another run moved it, or the move landed and only its reply was lost
    target.parent.sync()
    return True


def _proposal(folder: Folder, version: int, run: str) -> Location:
    return folder.root / run_path(version, run) / PROPOSAL


def _claims_of(folder: Folder, version: int) -> list[Claim]:
    return [claim for claim in _claims(folder) if claim.version == version]


def _claims(folder: Folder) -> list[Claim]:
    matches = filter(None, map(_NAME.fullmatch, (folder.root / "claims").names()))
    return [Claim(int(found[1]), Ballot(int(found[2]), found[3]), found[4]) for found in matches]
