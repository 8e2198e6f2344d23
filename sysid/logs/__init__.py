"""What a recording is, one reader for each format, and the one place that matches columns to joints."""
