from thyrad_service.cli.app import main

main()
