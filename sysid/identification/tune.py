import os
def T(n, d): return type(d)(os.environ.get(n, d))
