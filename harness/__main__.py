from seatau_harness.cli.main import main

raise SystemExit(main())
