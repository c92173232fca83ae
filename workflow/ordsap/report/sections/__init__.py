"""Each module writes one part of the report: its prose, tables and figures."""
