package cloister;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A real `cloister serve` on a free port. */
final class Server implements AutoCloseable {
    static final Path BUILD = Path.of(System.getProperty("cloister.build"));

    final Path data;
    final String url;
    private final Process process;

    Server(Path folder) throws IOException {
        data = folder.resolve("data");
        process = command("serve", "--listen", "127.0.0.1:0").redirectError(folder.resolve("log").toFile()).start();
        String line = process.inputReader().readLine();
        if (line == null) {
            throw new IOException("the server did not start; see " + folder.resolve("log"));
        }
        url = line.substring("listening on ".length());
    }

    Cloister connect() throws CloisterException {
        return Cloister.connect(new Options().data(data));
    }

    /** Returns what the command prints, which must succeed. */
    String cli(String... arguments) throws IOException {
        Process client = command(arguments).redirectErrorStream(true).start();
        String output = new String(client.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        if (client.onExit().join().exitValue() != 0) {
            throw new IOException(output);
        }
        return output;
    }

    private ProcessBuilder command(String... arguments) {
        var words = new ArrayList<>(List.of(BUILD.resolve("bin/cloister").toString(), "--data", data.toString()));
        words.addAll(List.of(arguments));
        return new ProcessBuilder(words);
    }

    @Override
    public void close() {
        process.destroy();
        process.onExit().join();
    }
}
