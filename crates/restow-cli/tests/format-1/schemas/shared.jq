def is_name: test("^[a-z]+$");
