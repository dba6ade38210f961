using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text;
using System.Threading.Tasks;
using Framewire.Transports;

namespace Framewire.Tests
{
    public static class TranscriptTests
    {
        public static void TheClientFollowsEveryTranscriptAtEverySplit()
        {
            Dictionary<string, List<string>> conversations = Read();
            IEnumerable<string> Expand(string name) =>
                conversations[name].SelectMany(step => step.StartsWith("after ") ? Expand(step.Substring(6)) : new[] { step });

            string[] names = conversations.Keys.Where(name => !conversations[name].Contains("only server")).ToArray();
            Check.That(names.Length > 40, "the conversations were found");
            foreach (string name in names)
            {
                string[] steps = Expand(name).ToArray();
                for (int split = -1, longest = 0; split <= longest; split++)
                {
                    var player = new Player(split);
                    foreach (string step in steps)
                    {
                        Check.Within($"\"{name}\", split at {split}: {step}", () => player.Play(step));
                    }
                    longest = player.LongestInput;
                }
            }
        }

        private static Dictionary<string, List<string>> Read()
        {
            var conversations = new Dictionary<string, List<string>>();
            List<string> steps = null;
            foreach (string line in Directory.GetFiles("spec/transcripts").SelectMany(File.ReadLines).Select(line => line.Trim()))
            {
                if (line.StartsWith("conversation "))
                {
                    conversations.Add(line.Split(' ', 2)[1], steps = new List<string>());
                }
                else if (line != "" && line[0] != '#')
                {
                    steps.Add(line);
                }
            }
            return conversations;
        }

        private sealed class Player
        {
            public int LongestInput;

            // With no time to spend, each dispatch reports exactly one thing.
            private readonly Rig _rig = new Rig(Protocol.Native, new ClientOptions { PollTime = TimeSpan.Zero });
            private readonly List<Task<byte[]>> _requests = new List<Task<byte[]>>();
            private readonly int _split;
            private string _heard;

            public Player(int split)
            {
                _split = split;
                Client.Unhandled += frame => _heard = $"{frame.Id} {Hex.Of(frame.Body)}";
                Client.StateChanged += state => _heard = state.Status.ToString();
            }

            private Client Client => _rig.Client;

            public void Play(string step)
            {
                string[] words = step.Split(' ');
                string rest = string.Join(" ", words.Skip(2));
                if (words[0] == "client")
                {
                    Act(words[1], rest.Split(' '), rest);
                }
                else if (words[0] == "wait")
                {
                    _rig.Wait(int.Parse(words[1]));
                }
                else if (words[0] == "cut")
                {
                    _rig.Set(ConnectionState.Broken);
                }
                else if (words[1] == "writes")
                {
                    byte[] input = Hex.Read(rest.Split("lost")[0]);
                    LongestInput = Math.Max(LongestInput, input.Length);
                    _rig.Feed(input, _split);
                }
            }

            private void Act(string verb, string[] words, string rest)
            {
                switch (verb)
                {
                    case "limits":
                        _ = words[0] == "window" ? Client.Options.Window = int.Parse(words[1]) : Client.Options.MaxMessage = int.Parse(words[1]);
                        break;
                    case "opens":
                        (Client.Options.Version, Client.Options.Credential) = (words[0], Hex.Read(words[1]));
                        Client.Connect("tls://a:1");
                        goto case "reconnects";
                    case "reconnects":
                        Check.Equal((ConnectionState.Opening, rest.Contains("://") ? rest : "tls://a:1"), (_rig.Link.State, _rig.Link.Address));
                        // A busy connection, so that the client writes only at the steps which say so.
                        _rig.Link.IsWriting = true;
                        _rig.Open();
                        break;
                    case "writes":
                        _rig.Link.IsWriting = false;
                        Client.Flush();
                        _rig.Link.IsWriting = true;
                        Check.Equal(Hex.Of(Hex.Read(rest)), _rig.TakeWritten());
                        break;
                    case "sends":
                        Send(words[0].Split(':'), long.Parse(words[1]), Hex.Read(words[2]));
                        break;
                    case "gets" when rest == "nothing":
                        Check.Equal(null, Next());
                        break;
                    case "gets":
                        Get(words[0].Split(':'), long.Parse(words[1]), Hex.Read(words[2]));
                        break;
                    case "sees":
                        Check.Equal(rest switch { "established" => "Connected", "cut" => "Reconnecting", _ => "Resumed" }, Next());
                        break;
                    case "measures":
                        Check.Equal(TimeSpan.FromMilliseconds(int.Parse(rest)), Client.Rtt);
                        break;
                    case "loses":
                        _rig.Set(ConnectionState.Broken);
                        break;
                    case "closes":
                        Client.Close();
                        break;
                    case "ends":
                        Check.Equal("Closed", Next());
                        Check.Equal((CloseKind)int.Parse(words[0]), _rig.Closed.Kind);
                        Check.That(words.Length == 1 || _rig.Closed.Detail == words[1], "the reason is the server's");
                        break;
                    default:
                        throw new Exception("no such step");
                }
            }

            private string Next()
            {
                _heard = null;
                Client.Dispatch();
                return _heard;
            }

            private void Send(string[] kind, long id, byte[] body)
            {
                if (kind[0] == "request")
                {
                    _requests.Add(Client.Request(id, body));
                }
                else if (kind[0] == "latest")
                {
                    Client.SendLatest(id, body, ulong.Parse(kind[1]));
                }
                else
                {
                    Client.Send(id, body);
                }
            }

            private void Get(string[] kind, long id, byte[] body)
            {
                if (kind[0] is "message" or "latest")
                {
                    Check.Equal($"{id} {Hex.Of(body)}", Next());
                    return;
                }
                Task<byte[]> request = _requests[int.Parse(kind[1]) - 1];
                Check.That(!request.IsCompleted && Next() == null && request.IsCompleted, "this dispatch answers the request");
                if (kind[0] == "response")
                {
                    Check.Equal(Hex.Of(body), Hex.Of(request.Result));
                    return;
                }
                RequestException error = Check.Failed<RequestException>(request);
                (RequestFailure, long) expected = kind[0] == "rejected"
                    ? (RequestFailure.Rejected, id)
                    : (id == 1 ? RequestFailure.NoHandler : RequestFailure.HandlerFailed, 0);
                Check.Equal((expected, Encoding.UTF8.GetString(body)), ((error.Failure, error.Code), error.Text));
            }
        }
    }
}
