"""The aim `bulk` of a ranking: reorders the additions by predicted Dmax, and gives each an alloy to melt."""

from dataclasses import replace

from mgtools.catalog.snapshot import Catalog
from mgtools.chemistry.compositions import parse_composition
from mgtools.chemistry.systems import System
from mgtools.operations.alloy_posterior import load_posterior
from mgtools.operations.proposal_predictions import get_provenance, summarize_proposals
from mgtools.optimization.additions import compute_ranking_score, optimize_additions
from mgtools.optimization.objective import Objective
from mgtools.optimization.specification import DesignSpecification
from mgtools.predictors.alloy.composition_batch import CompositionBatch
from mgtools.predictors.alloy.outputs import DMAX
from mgtools.predictors.recommender.ranking import SystemRanking
from mgtools.reports.bulk_ranking import BulkRanking

BULK_SHORTLIST_SIZE = 200
"""The number of best-scoring candidates that are optimized. Only the pairs of additions to one element exceed it."""


def rank_for_bulk(catalog: Catalog, base: System, ranked: SystemRanking, top_k: int) -> BulkRanking:
    """Return the `top_k` candidates of `ranked` by `compute_ranking_score`, with the best alloy of every row."""
    posterior = load_posterior(catalog)
    summaries = filter(None, (catalog.systems.get(entry.system) for entry in ranked.known))
    seeds = [parse_composition(summary.best_alloy) for summary in summaries if summary.best_alloy]
    additions = [entry.added for entry in ranked.known + ranked.candidates]
    base_optimum, optima = optimize_additions(posterior, base, additions, seeds)
    candidates = zip(ranked.candidates, optima[len(ranked.known) :], strict=True)
    best = sorted(candidates, key=lambda pair: -compute_ranking_score(pair[1], pair[0].score))[:top_k]

    row_optima = [base_optimum, *optima[: len(ranked.known)], *(optimum for _, optimum in best)]
    alloys = [optimum.composition for optimum in row_optima]
    prediction = posterior.predict(CompositionBatch.from_compositions(alloys))
    specification = DesignSpecification((Objective(DMAX),), route="cast")
    return BulkRanking(
        replace(ranked, candidates=[entry for entry, _ in best]),
        alloys,
        summarize_proposals(posterior.model, prediction, specification, [DMAX]),
        get_provenance(posterior.model, catalog),
    )
