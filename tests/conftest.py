def pytest_addoption(parser):
    parser.addoption("--platform", default="sim", help="what every server runs on: sim, gramine-direct or sgx")
