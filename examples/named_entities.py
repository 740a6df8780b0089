"""From a network's logits to decisions: which words of a text to redact.

A missed name costs far more than a word that is blacked out needlessly, and a person can check the
doubtful ones. Needs torch and transformers, and downloads dslim/bert-base-NER (430 MB).
"""

import leastcost as lc
from transformers import AutoModelForTokenClassification, AutoTokenizer

MODEL = "dslim/bert-base-NER"
TEXTS = ["Maria Lopez met Jordan in Paris on Monday.", "The invoice from Morgan Stanley is overdue."]


def redaction_policy(id2label: dict[int, str]) -> lc.Policy:
    tags = list(id2label.values())
    is_person = [tag.endswith("PER") for tag in tags]
    costs = lc.CostMatrix(
        [
            [200 * person for person in is_person],
            [2 * (not person) for person in is_person],
            [0.5] * len(tags),
        ],
        rows="predicted",
        classes=tags,
        actions=["keep", "redact", "check"],
    )
    return lc.Policy(costs, classes=id2label, logits=True)


def main() -> None:
    tokenizer, model = (
        AutoTokenizer.from_pretrained(MODEL),
        AutoModelForTokenClassification.from_pretrained(MODEL),
    )
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
    logits = model(**batch).logits  # (texts, tokens, tags), read in place
    decisions = redaction_policy(model.config.id2label).decide(logits, axis=-1)
    for at, actions in enumerate(decisions):
        words = zip(batch.tokens(at), actions, batch.word_ids(at), strict=True)
        print(
            *(
                token if action == "keep" else f"[{action}: {token}]"
                for token, action, word in words
                if word is not None
            )
        )


if __name__ == "__main__":
    main()
