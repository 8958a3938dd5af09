"""What a final training leaves for the scoring that follows it, as shares of its time."""

VALID_SHARE = 0.1
"""For validation, which takes a sample if need be."""
REFINE_SHARE, REFINE_PASSES = 0.1, 8
"""For tuning the ratios, which costs about so many validation passes at the winner's size."""
GROWTH_SHARE = 0.05
"""For the slower validation and test of subgraphs that this tuning enlarges. They grow only as far as it pays for."""
TEST_SHARE = 0.5
"""The test is never cut, so a contender whose test would take more than this gives way to the others."""
