"""The algorithms. Adding one is a module, and its line here."""

from models.classifiers import lda, naive_bayes, null, qda
from models.classifiers.base import Algorithm
from models.classifiers.gam.algorithm import ALGORITHM as GAM
from models.classifiers.knn.fit import ALGORITHM as KNN
from models.classifiers.logistic.algorithm import ALGORITHM as LOGISTIC
from models.errors import InvalidInputError, listing, quote, suggestion

ALGORITHMS = {
    algorithm.name: algorithm
    for algorithm in (
        LOGISTIC,
        GAM,
        lda.ALGORITHM,
        qda.ALGORITHM,
        naive_bayes.ALGORITHM,
        KNN,
        null.ALGORITHM,
    )
}
AUTO = "auto"


def find_algorithm(name: str) -> Algorithm:
    if name not in ALGORITHMS:
        known = [*ALGORITHMS, AUTO]
        detail = f"There is no algorithm {quote(name)}.{suggestion(name, known)} Known: {listing(known)}."
        raise InvalidInputError("unknown_algorithm", detail)
    return ALGORITHMS[name]
