"""A restore that moves only head describes the change as any diff does."""

import stillframe


def test_a_changed_file_is_named(tmp_path):
    path = tmp_path / "people.csv"
    with stillframe.open(tmp_path / ".stillframe") as repo:
        for city in ("Leeds", "York"):
            path.write_text(f"id,city\nann,{city}\n")
            repo.capture(path, name=city)

        preview = repo.restore("Leeds", head_only=True, dry_run=True)
        assert [it.name for it in preview.changes.files] == ["people.csv"]
