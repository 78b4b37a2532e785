def shout: upcase + "!";  # a comment
