package example;

import cloister.Batch;
import cloister.Cloister;
import cloister.Documents;
import cloister.Options;
import cloister.Query;
import java.io.IOException;
import java.nio.charset.StandardCharsets;

/** Stores two documents and searches them, on the server that the command line would use. */
public final class Main {
    private Main() {}

    public static void main(String[] arguments) throws IOException {
        try (Cloister cloister = Cloister.connect(new Options())) {
            Documents notes = cloister.createCollection("notes");
            notes.put(new Batch()
                          .add("may.txt", "Rent is due\nInvoice 7 is paid\n".getBytes(StandardCharsets.UTF_8))
                          .add("june.txt", "Nothing new\n".getBytes(StandardCharsets.UTF_8)));
            notes.search(Query.literal("Invoice").lineNumbers(), matches -> {
                for (int i = 0; i < matches.size(); i++) {
                    System.out.println(matches.document(i) + ":" + matches.lineNumber(i) + ":" + matches.text(i));
                }
            });
        }
    }
}
