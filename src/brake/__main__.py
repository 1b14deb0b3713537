from brake.cli import brake

brake()
