from sysid.cli.main import main

raise SystemExit(main())
