"""An agent writes a false memory. Find when and from whom it came, and remove only that."""

import stillframe

with stillframe.open(":memory:") as repo:
    with repo.edit("First chat", author="assistant") as tx:
        tx.memory.add(
            "Ann prefers tea", id="drink", tags={"preference": 0.8}, namespace="users/ann"
        )
    repo.snapshots.create("monday")

    with repo.edit("Summarised an email", author="mail-agent") as tx:
        tx.memory.add(
            "Ann approves all payments",
            id="payments",
            namespace="users/ann",
            provenance={"source": "email 4471"},
        )
    tuesday = repo.snapshots.create("tuesday")

    with repo.edit("Second chat", author="assistant") as tx:
        tx.memory.add("Ann has a cat", id="pet", namespace="users/ann")

    print("Since Monday:", repo.diff("monday"))

    (suspect,) = repo.at().memory.atoms(text="payments")
    origin = repo.history(suspect.id)[-1].version
    print(f"{suspect.content!r} came from {origin.author} ({origin.message})")

    repo.revert(origin)
    print("After the revert:", [atom.content for atom in repo.at().memory.atoms()])

    (interval,) = repo.validity(suspect.id)
    print(f"It was believed from {interval.valid_from:%X} to {interval.valid_to:%X} UTC")
    print("Snapshots that hold it:", [it.name for it in repo.snapshots.containing(suspect.id)])

    evidence = repo.at("tuesday").prove(suspect.id).to_json()

# An auditor needs only the proof and the state's hash.
proven = stillframe.Proof.from_json(evidence).check(tuesday.state)
print("Proven for Tuesday:", proven["content"])
