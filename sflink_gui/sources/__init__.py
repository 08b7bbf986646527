"""Sources of evidence: local documents, reference lists and web search services."""
