"""Reading: from paths or tables in memory to a Corpus, in the same way on either engine."""
