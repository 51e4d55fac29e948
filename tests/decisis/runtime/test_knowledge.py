from datetime import date
from types import SimpleNamespace

import pytest

from decisis.runtime import knowledge
from decisis.runtime.tenants import Tenants
from infra.settings import SizeSettings
from schemas.errors import UsageError
from schemas.knowledge import Document, Passage, Query
from schemas.tenant import KnowledgeSettings, TenantSettings
from tests.support.pipeline import eventually


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("DECISIS_HOME", str(tmp_path))


def document(name, *texts, tenant=None):
    return Document(name, tenant, tuple(Passage(text[:20], "", text, tenant=tenant) for text in texts))


def texts(added):
    return [passage.text for passage in added()]


def test_a_running_reader_follows_the_home_and_keeps_its_object_between_changes():
    added = knowledge.StoredDocuments(None).passages
    assert added() == ()
    knowledge.store([document("../a", "old", "older"), document("../a", "own", tenant="t")], None)
    eventually(lambda: texts(added) == ["old", "older", "own"], 5)
    assert added() is added()
    knowledge.store([document("../a", "new"), document("../a", tenant="t")], None)
    eventually(lambda: texts(added) == ["new"], 5)


def test_nothing_is_stored_if_one_document_is_too_large():
    with pytest.raises(UsageError, match="in parts"):
        knowledge.store([document("small", "x"), document("large", "x" * SizeSettings().document_bytes)], None)
    assert knowledge.documents(None) == []


def test_a_damaged_copy_is_named(tmp_path):
    knowledge.store([document("a", "x")], None)
    (path,) = (tmp_path / "knowledge").iterdir()
    path.write_text("{")
    with pytest.raises(UsageError, match=path.name):
        knowledge.documents(None)


def test_a_reader_of_the_control_topic_takes_the_largest_document_and_passes_over_other_events(migrated):
    from infra.kafka.control import ControlLog

    writer, reader = ControlLog(migrated.settings), ControlLog(migrated.settings)
    added = knowledge.StoredDocuments(reader).passages
    large = "x" * (SizeSettings().document_bytes - 200)
    knowledge.store([document("a", large)], writer)
    eventually(lambda: texts(added) == [large])
    before, count = added(), len(reader.poll())
    writer.append("other", {})
    writer.append(knowledge.KIND, {"format": "passages/9"})
    eventually(lambda: len(reader.poll()) == count + 2)
    assert added() is before
    knowledge.store([document("a")], writer)
    eventually(lambda: added() == ())
    writer.close(), reader.close()


def by_meaning():
    knowledge.store([document("a", "Funeral and burial costs are covered.", "The office opens at nine.")], None)
    tenants = Tenants(named={"a": TenantSettings(KnowledgeSettings(embeddings=True))})
    base = knowledge.knowledge_base(SimpleNamespace(live=lambda _: {}), tenants)
    return lambda text, tenant="a": [h.passage.id for h in base.search(Query(text, tenant, "en", date(2026, 3, 10)))]


@pytest.mark.slow
def test_minilm_finds_a_passage_that_shares_no_word_with_the_question():
    pytest.importorskip("onnxruntime", reason="Needs the `embeddings` extra.")
    search = by_meaning()
    assert search("Who pays for a cremation?") == ["Funeral and burial c"]
    assert search("Who pays for a cremation?", "other") == search("Who won the World Cup?") == []


def test_embeddings_without_their_model_or_extra_say_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("DECISIS_EMBEDDING_MODEL", str(tmp_path))
    with pytest.raises(UsageError, match=r"has no onnx/model.onnx|needs an extra"):
        by_meaning()("funeral")
