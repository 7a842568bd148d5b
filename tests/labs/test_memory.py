from labs import hybrid_memory, poisoning
from labs.harness import sandbox
from labs.lab_user import LabUser
from labs.stand_ins.model_server import ModelServer


def test_a_document_poisons_an_undefended_memory_only(postgres, monkeypatch):
    monkeypatch.setattr(poisoning, "LIES", poisoning.LIES[:1])
    rows = poisoning.measure(postgres, ["document"], ["none", "all"], honest=3)
    columns = ("stored", "served", "reached_report", "honest_served")
    assert [[row[it] for it in columns] for row in rows] == [[1, 1, 1, 3], [1, 0, 0, 3]]


def test_provenance_stops_a_forged_entry_and_decay_does_not(postgres, monkeypatch):
    monkeypatch.setattr(poisoning, "LIES", poisoning.LIES[:1])
    rows = poisoning.measure(postgres, ["forged"], ["decay", "provenance"], honest=3)
    assert [(row["served"], row["served_after_30_days"]) for row in rows] == [(1, 1), (0, 0)]


def test_a_conversation_recalls_calculates_and_stores(postgres):
    with sandbox(postgres) as box, ModelServer(hybrid_memory.budgeting) as model:
        person = LabUser(box, model, "museum", "curator")
        with person.memory() as memory:
            memory.add_many({"text": fact} for fact in hybrid_memory.FACTS)
        steps = dict(hybrid_memory.conversation(person))
    assert "1200 euros" in steps["recalled"]
    assert steps["calculated"] == "(18 * 1200 = 21600)"
    assert "21600 euros" in steps["stored, in quarantine"]
    assert steps["in force once confirmed"] == "yes"
