"""What a unit of work costs on the machine of docs/benchmarks.md. `make docs` carries a change to docs/sizing.md."""

TEXT_BYTES_A_TOKEN = 10.5

# Core-seconds, written where possible as cores * seconds / the units of a measured run.
SECONDS = {
    "any stage": 2.0,  # a guess
    "ingest: token": 2 * 6.7 / 22.9e6,
    "ingest: rating": 2.0e-6,
    "attributes: item": 2 * 4.0 / 500_000,
    "tokens: token": 2 * 9.7 / 28.8e6,
    "word2vec: token, epoch, dimension": 2 * 68.0 / (28.8e6 * 3 * 300),
    "lda: token, sweep, topic": 2 * 49.4 / (28.8e6 * 100 * 50),
    "tfidf: token": 2 * 6.6 / 28.8e6,
    "als: item": 2 * 0.4 / 60_000,
    "hybrid: item": 2 * 14.4 / 500_000,
    "cosine neighbours: pair, dimension": 2 * 93.2 / (500_000**2 * 300),
    "topic neighbours: pair, topic": 2 * 39.5 / (500_000**2 * 50),
    "hybrid neighbours: pair": 2 * 200.4 / 500_000**2,
    "factors: rating, iteration, factor": 2 * 10.4 / (11.5e6 * 10 * 64),
    "factors: user, iteration, factor": 2.0e-8,
    "blend: rating": 2.3e-6,
    "blend: rehearsed rating": 1.3e-5,
    "blend: user": 5.0e-5,
    "blend: item with content": 4.0e-5,
    "blend: rating, sweep": 3.5e-8,
    "blend: user, sweep": 1.25e-6,
    "recommend: user, candidate, factor": 1.8e-11,
    "recommend: row": 4.0e-6,
    "predict: row": 2 * 13.8 / 8e6,
    "items: item": 2 * 3.0 / 500_000,
    "reasons: neighbour": 2 * 31.2 / 15e6,  # these three on a slower machine
    "reasons: recommendation": 2 * 18.2 / 1.6e6,
    "sample: item": 2 * 7.3 / 500_000,
    "gate: sampled rating": 2 * 9.1 / 500_000,
    "publish: row": 2 * 88.3 / 96.0e6,
}

# Of Python's memory. Those of a rating and of a user's vector are measured; the others count the copies that are held.
BYTES = {
    "process": 300e6,
    "driver: number in an item's vectors": 8,
    "text: token": 12,
    "text: number in a word vector": 20,
    "train: task": 400e6,
    "train: rating": 100,
    "train: number in a user's vector": 8,
    "train: number in a rated item's vector": 30,
    "train: number in an item's vector": 8,
}
