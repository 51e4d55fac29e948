import pytest

from decisis.inputs.documents.cutting import read_documents


@pytest.fixture
def read(tmp_path):
    def passages(name, content, **given):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        documents, _ = read_documents(tmp_path / name, name, given)
        assert all(passage.tenant == document.tenant for document in documents for passage in document.passages)
        return [passage for document in documents for passage in document.passages]

    return passages
